# shellcheck shell=bash
# Installs what a command needs and does not find, and says so first. Sourced by ./dev.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing from Debian: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Usage: need_debian_files PACKAGE [PART]; unpacks it into .deps/PACKAGE. Installing it would start its server, or bring
# along packages that nothing here uses. Where the wanted files have become the package PART, that is taken instead.
need_debian_files() {
  local folder=.deps/$1 package=$1
  [[ -s $folder/.control ]] && return 0
  echo "Unpacking from Debian, into .deps: $1"
  as_root apt-get update -qq
  if [[ -n ${2:-} && $(apt-cache show "$2" 2>/dev/null) ]]; then package=$2; fi
  rm -rf "$folder"
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb . && dpkg-deb -f ./*.deb >.control && rm ./*.deb)
}

# Usage: unpacked_field PACKAGE FIELD
unpacked_field() {
  sed -n "s/^$2: //p" ".deps/$1/.control"
}

# Usage: need_debian_server PACKAGE; its files, and the libraries that it loads, which differ between Debian's releases.
need_debian_server() {
  local loaded
  need_debian_files "$1"
  mapfile -t loaded < <(unpacked_field "$1" Depends | grep -oP '(^|, )\Klib[\w.+-]+')
  need_debian "${loaded[@]}"
}

conda_client() {
  # The last is where micromamba's installer puts it.
  command -v micromamba || command -v mamba || command -v conda || command -v ~/.local/bin/micromamba
}

# Usage: need_conda FOLDER PACKAGE...; installs into .deps/FOLDER. With no conda client it does nothing, and the tests
# that need the package are left out; in CI that is a failure.
need_conda() {
  local prefix=$PWD/.deps/$1 client
  shift
  [[ $(cat "$prefix/.wanted" 2>/dev/null) == "$*" ]] && return 0
  if ! client=$(conda_client); then
    [[ -n ${CI:-} ]] || return 0
    echo "This needs $* from conda-forge. Install micromamba, mamba or conda, and run it again." >&2
    return 1
  fi
  need_debian ca-certificates
  echo "Installing from conda-forge, into .deps: $*"
  rm -rf "$prefix"
  # Not --quiet, which hides micromamba's errors too.
  "$client" create -y -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.wanted"
}

# Debian 12's cpp-httplib ignores its own body limit. src/http/protocol/meson.build chooses in the same order.
need_httplib() {
  local least=0.43.2 version
  version=$(echo '#include <httplib.h>' | c++ -E -dM -x c++ - 2>/dev/null | sed -n 's/.* CPPHTTPLIB_VERSION "\(.*\)"/\1/p') || true
  if printf '%s\n' "$least" "$version" | sort --version-sort --check=quiet; then return 0; fi
  if conda_client >/dev/null; then
    need_conda cpp-httplib "cpp-httplib=$least"
    # In a folder by itself, since the environment also has another OpenSSL's headers.
    mkdir -p .deps/include
    ln -sf ../cpp-httplib/include/httplib.h .deps/include/httplib.h
  else
    need_debian git ca-certificates
  fi
}

need_npm() {
  if ! command -v node >/dev/null || ! command -v npm >/dev/null; then need_debian nodejs npm; fi
  cmp -s package-lock.json node_modules/.wanted && return 0
  echo "Installing from npm, into node_modules: the packages in package.json"
  npm ci --no-audit --no-fund --loglevel=error
  cp package-lock.json node_modules/.wanted
}

# Usage: need_pypi FOLDER REQUIREMENTS_FILE; installs into an environment in .deps/FOLDER.
need_pypi() {
  cmp -s "$2" ".deps/$1/.wanted" && return 0
  need_debian python3-venv
  echo "Installing from PyPI, into .deps: the packages in $2"
  /usr/bin/python3 -m venv --clear ".deps/$1"
  ".deps/$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" ".deps/$1/.wanted"
}

# Prints "ADDRESS SUITE" for each of the Debian archives that this system installs from.
debian_mirrors() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Identifier: Packages' 'Component: main' | sort -u
}
