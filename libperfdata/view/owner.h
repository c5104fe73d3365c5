/* Who is at the other end of a connection on this machine. */
#ifndef PD_VIEW_OWNER_H
#define PD_VIEW_OWNER_H

#include <stdbool.h>

/* Whether the peer of a TCP socket on 127.0.0.1 belongs to the user of this process. */
bool pd_peer_is_same_user(int fd);

#endif
