libinner_la_SOURCES += \
	%D%/files.c %D%/files.h
