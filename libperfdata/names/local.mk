libperfdata_a_SOURCES += \
	%D%/canonical.c %D%/canonical.h \
	%D%/copied.c %D%/copied.h \
	%D%/display_names.c %D%/display_names.h \
	%D%/language.c %D%/language.h \
	%D%/pieces.c %D%/pieces.h \
	%D%/short_commands.c %D%/short_commands.h \
	%D%/suffix.c %D%/suffix.h \
	%D%/tidy.c %D%/tidy.h
