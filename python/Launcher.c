// The `kiln` that a wheel puts on PATH. It runs the command inside the Python
// package, without the 20 ms that starting Python for that would take.

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// From the folder above bin/: an environment, ~/.local, or pip's --target.
static const char *const places[] = {"lib*/python*/*-packages/kiln/bin/kiln",
                                     "kiln/bin/kiln"};

static void findCommands(const char *prefix, glob_t *found) {
  // The prefix is no pattern, so each of its characters is escaped.
  char pattern[(2 * PATH_MAX) + 64];
  size_t length = 0;
  for (; *prefix; ++prefix) {
    if (*prefix != '/')
      pattern[length++] = '\\';
    pattern[length++] = *prefix;
  }
  for (size_t index = 0; index < sizeof places / sizeof *places; ++index) {
    snprintf(pattern + length, sizeof pattern - length, "/%s", places[index]);
    glob(pattern, index ? GLOB_APPEND : 0, NULL, found);
  }
}

int main(int argc, char **argv) {
  (void)argc;
  char prefix[PATH_MAX] = "";
  if (readlink("/proc/self/exe", prefix, sizeof prefix - 1) < 0)
    prefix[0] = 0;
  for (int level = 0; level < 2 && strrchr(prefix, '/'); ++level)
    *strrchr(prefix, '/') = 0;
  glob_t found = {0};
  findCommands(prefix, &found);

  // Pythons that share a prefix share this file too; the last install wins.
  const char *command = NULL;
  time_t installed = 0;
  for (size_t index = 0; index < found.gl_pathc; ++index) {
    struct stat status;
    if (stat(found.gl_pathv[index], &status) == 0 &&
        status.st_ctime >= installed) {
      command = found.gl_pathv[index];
      installed = status.st_ctime;
    }
  }
  if (!command) {
    fprintf(stderr,
            "kiln: error: the Python package kiln is not under %s; run "
            "'python -m kiln' instead\n",
            prefix);
    return 1;
  }
  execv(command, argv);
  fprintf(stderr, "%s: error: cannot run it: %s\n", command, strerror(errno));
  return 1;
}
