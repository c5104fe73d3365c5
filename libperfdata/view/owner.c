#include "view/owner.h"

#include "base/base.h"

#include <netinet/in.h>
#include <stdio.h>

/* The kernel lists each socket with its two addresses, its state, its owner and its inode. One that
 * was closed has no inode, and is listed as root's. */
bool pd_peer_is_same_user(int fd)
{
    struct sockaddr_in own = {0}, peer = {0};
    if (getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) ||
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}))
        return false;
    char wanted[64], line[256];
    snprintf(wanted, sizeof wanted, ": %08X:%04X %08X:%04X 01 ", peer.sin_addr.s_addr,
             ntohs(peer.sin_port), own.sin_addr.s_addr, ntohs(own.sin_port));
    FILE *sockets = fopen("/proc/self/net/tcp", "re");
    const char *rest = NULL;
    while (sockets && !rest && fgets(line, sizeof line, sockets))
        rest = strstr(line, wanted);
    if (sockets)
        fclose(sockets);
    char user[16], inode[24];
    return rest && sscanf(rest + strlen(wanted), "%*s %*s %*s %15s %*s %23s", user, inode) == 2 &&
           strtoul(user, NULL, 10) == geteuid() && strcmp(inode, "0") != 0;
}
