AC_INIT([perfdata], [3.0.0])
AC_CONFIG_SRCDIR([libperfdata/include/perfdata.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AH_BOTTOM([/* On a 32-bit system, files dated after 2038 can be read too. */
#if defined _FILE_OFFSET_BITS && !defined _TIME_BITS
#define _TIME_BITS 64
#endif])
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB

AC_ARG_ENABLE([shared],
    [AS_HELP_STRING([--disable-shared], [build neither the shared library nor the SQLite extension])])
AC_ARG_ENABLE([static], [AS_HELP_STRING([--disable-static], [do not install the static library])])
AM_CONDITIONAL([SHARED], [test "$enable_shared" != no])
AM_CONDITIONAL([STATIC], [test "$enable_static" != no])

PKG_CHECK_MODULES([DEPS], [libelf >= 0.186 libdw >= 0.186 sqlite3 >= 3.37 libzstd liblzma zlib
                           libtraceevent json-c libprotobuf-c libmicrohttpd >= 0.9.71 libpcre2-8])

# perfdata_require(HEADER, LIBRARY, FUNCTION, PACKAGE): a library that has no pkg-config file.
AC_DEFUN([perfdata_require], [
    AC_CHECK_HEADER([$1], [], [AC_MSG_ERROR([$1 is missing; install $4])])
    AC_CHECK_LIB([$2], [$3], [DEPS_LIBS="$DEPS_LIBS -l$2"],
                 [AC_MSG_ERROR([lib$2 is missing; install $4])])])
perfdata_require([libiberty/demangle.h], [iberty], [rust_demangle_callback], [libiberty-dev])
perfdata_require([libdeflate.h], [deflate], [libdeflate_zlib_decompress], [libdeflate-dev])
perfdata_require([csv.h], [csv], [csv_parse], [libcsv-dev])
perfdata_require([md5.h], [md], [MD5Data], [libmd-dev])
perfdata_require([Zydis/Zydis.h], [Zydis], [ZydisDecoderDecodeFull], [libzydis-dev])
perfdata_require([seccomp.h], [seccomp], [seccomp_syscall_resolve_num_arch], [libseccomp-dev])
perfdata_require([unistr.h], [unistring], [u8_check], [libunistring-dev])
DEPS_LIBS="$DEPS_LIBS -lm -pthread"

AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing; install protobuf-c-compiler])])

# The client is loaded only when a user asks for it, so only its header is needed to build.
AC_ARG_WITH([debuginfod],
    [AS_HELP_STRING([--with-debuginfod], [support `--debuginfod' @<:@default=auto@:>@])],
    [], [with_debuginfod=auto])
AS_IF([test "$with_debuginfod" != no],
    [AC_CHECK_HEADERS([elfutils/debuginfod.h], [],
        [AS_IF([test "$with_debuginfod" = yes], [AC_MSG_ERROR([install libdebuginfod-dev])])])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([`make check' needs libcmocka-dev])])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest], [pytest])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla"
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
# Paths and messages are cut to their buffers on purpose. Not every compiler has the warning.
AS_IF([$CC -Werror -Wformat-truncation -E -x c /dev/null >/dev/null 2>&1],
    [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-format-truncation"])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AS_CASE([$enable_sanitizers], [yes], [enable_sanitizers=address,undefined])
AS_CASE([$enable_sanitizers], [""|no], [],
    [SANITIZER_CFLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])

# The man pages are made by running the program, which a sanitizer may not allow.
AC_CHECK_PROGS([HELP2MAN], [help2man])
AS_IF([test -z "$HELP2MAN"], [AC_MSG_WARN([the man pages need help2man])])
AM_CONDITIONAL([MAN_PAGES], [test -n "$HELP2MAN" && test "$cross_compiling$SANITIZER_CFLAGS" = no])

AC_SUBST([WARNING_CFLAGS])
AC_SUBST([SANITIZER_CFLAGS])

AC_CONFIG_FILES([Makefile libperfdata/libperfdata.pc])
AC_OUTPUT
