ACLOCAL_AMFLAGS = -I m4

PUBLIC_CPPFLAGS = -include config.h -I$(srcdir)/libperfdata/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/libperfdata -Ilibperfdata $(DEPS_CFLAGS) \
	-DEMBED_ROOT='"$(srcdir)/libperfdata"'
AM_CFLAGS = -std=gnu11 -pthread -fno-semantic-interposition $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = libperfdata/libperfdata.map libperfdata/store/schema.sql

# The library. Unit tests link the inner archive, whose internal names are visible.

include_HEADERS = libperfdata/include/perfdata.h
pkginclude_HEADERS = \
	libperfdata/include/perfdata/database.h \
	libperfdata/include/perfdata/error.h \
	libperfdata/include/perfdata/import.h \
	libperfdata/include/perfdata/reader.h

noinst_LTLIBRARIES = libinner.la
libinner_la_LIBADD = $(DEPS_LIBS)
nodist_libinner_la_SOURCES =
libinner_la_SOURCES = \
	libperfdata/base/arena.c libperfdata/base/error.c libperfdata/base/file.c \
	libperfdata/base/map.c libperfdata/base/sort.c libperfdata/base/text.c libperfdata/base/vec.c \
	libperfdata/profile/profile.c libperfdata/profile/totals.c \
	libperfdata/store/database.c libperfdata/store/rows.c libperfdata/store/schema.c \
	libperfdata/store/sql.c

libperfdata/store/schema.lo: libperfdata/store/schema.sql

lib_LTLIBRARIES = libperfdata.la
libperfdata_la_SOURCES =
libperfdata_la_LIBADD = libinner.la
libperfdata_la_LDFLAGS = -version-info 1:0:0 \
	-Wl,--version-script=$(srcdir)/libperfdata/libperfdata.map
EXTRA_libperfdata_la_DEPENDENCIES = libperfdata/libperfdata.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libperfdata/libperfdata.pc

# The program sees only the public header. It holds its own copy of the library, so that it runs
# wherever it is installed.

bin_PROGRAMS = perfdata
perfdata_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(TOOL_CFLAGS)
perfdata_LDADD = libinner.la $(TOOL_LIBS)
perfdata_SOURCES = tools/cli.c tools/input.c tools/main.c tools/terminal.c

# Tests. pytest runs the unit test programs too.

check_PROGRAMS =
UNIT_LIBS = libinner.la $(CMOCKA_LIBS)

check-local:
	PERFDATA_BUILD=$(abs_builddir) $(PYTEST) $(PYTEST_FLAGS) $(srcdir)/tests

include report.am
include diff.am
