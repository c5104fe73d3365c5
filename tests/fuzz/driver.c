/* Stands in for libFuzzer: runs a target once on each file named. */
#include "fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct stat status;
        AUTO_CLOSE int fd = pd_open_regular(argv[i], &status);
        REQUIRE(fd >= 0);
        /* Of the exact size, so that reading past the end is noticed. */
        AUTO_FREE uint8_t *data = malloc(MAX(status.st_size, 1));
        REQUIRE(data && pd_read_at(fd, data, status.st_size, 0) == status.st_size);
        LLVMFuzzerTestOneInput(data, status.st_size);
        printf("%s\n", argv[i]);
        fflush(stdout);
    }
    return 0;
}
