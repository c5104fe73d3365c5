libperfdata_a_SOURCES += \
	%D%/brackets.c %D%/brackets.h \
	%D%/canonical.c %D%/canonical.h \
	%D%/captions.c %D%/captions.h \
	%D%/copied.c %D%/copied.h \
	%D%/language.c %D%/language.h \
	%D%/pieces.c %D%/pieces.h \
	%D%/scripts.c %D%/scripts.h \
	%D%/short.c %D%/short.h \
	%D%/suffix.c %D%/suffix.h \
	%D%/tidy.c %D%/tidy.h
