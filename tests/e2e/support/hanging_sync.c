// Preloaded, it holds every sync for as long as the file that HANG_WHILE names is there.
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/inotify.h>
#include <unistd.h>

static int hold_then(long call, int file) {
  const char* sign = getenv("HANG_WHILE");
  if (access(sign, F_OK) == 0) {
    // Like a thread that waits for a disk, this one uses no processor meanwhile.
    char event[4096];
    const int watcher = inotify_init();
    if (inotify_add_watch(watcher, sign, IN_DELETE_SELF) >= 0) read(watcher, event, sizeof event);
    close(watcher);
  }
  return (int)syscall(call, file);
}

int fsync(int file) { return hold_then(SYS_fsync, file); }
int fdatasync(int file) { return hold_then(SYS_fdatasync, file); }
