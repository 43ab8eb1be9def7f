// Kills one process just as it is about to release a robust mutex, which only the cache's shards
// have. It happens once each time the file "fatal-unlock" appears in $EDGELINK_TEST_TRIGGERS.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { kGlibcRobustKind = 16 };

static int triggers = -1;

// Now, because NGINX empties its workers' environment.
__attribute__((constructor)) static void open_triggers(void) {
  const char* directory = getenv("EDGELINK_TEST_TRIGGERS");
  if (directory != NULL) triggers = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  static int (*real_unlock)(pthread_mutex_t*);
  if (real_unlock == NULL) *(void**)&real_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
  if ((mutex->__data.__kind & kGlibcRobustKind) != 0) {
    const int saved_errno = errno;
    if (unlinkat(triggers, "fatal-unlock", 0) == 0) raise(SIGKILL);
    errno = saved_errno;
  }
  return real_unlock(mutex);
}
