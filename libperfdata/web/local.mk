libperfdata_a_SOURCES += \
	%D%/files.c %D%/files.h
