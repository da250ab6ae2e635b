# shellcheck shell=bash
# Fetches the brokers of another Debian release than this system's. Sourced by ./dev, after install.sh.

# Usage: need_debian_files_from SUITE PACKAGE; unpacks it into .deps/PACKAGE-SUITE.
# It comes from this system's mirror and is verified with Debian's keys, by an apt whose lists are kept apart.
need_debian_files_from() (
  local suite=$1 package=$2 folder=$PWD/.deps/$2-$1 mirror state
  [[ -e $folder/.unpacked ]] && return 0
  need_debian debian-archive-keyring
  echo "Unpacking from Debian's $suite, into .deps: $package"
  [[ -n $(debian_mirrors) ]] || as_root apt-get update -qq
  # Suites with a dash may be in an archive of their own, as the security updates are.
  mirror=$(debian_mirrors | awk '$2 !~ /-/ && !found++ { print $1 }')
  if [[ -z $mirror ]]; then
    echo "This needs $package from Debian's $suite, and apt knows no Debian mirror." >&2
    return 1
  fi
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  # Root's apt downloads as a user of its own.
  chmod 755 "$state"
  mkdir -p "$state/lists/partial" "$state/parts" "$state/download"
  ((EUID != 0)) || chown _apt "$state/download"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror $suite main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/parts"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state")
  "${apt[@]}" update --error-on=any
  cd "$state/download" || return
  "${apt[@]}" download "$package/$suite"
  rm -rf "$folder"
  mkdir -p "$folder"
  dpkg-deb -x ./*.deb "$folder"
  touch "$folder/.unpacked"
)
