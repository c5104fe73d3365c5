libperfdata_a_SOURCES += \
	%D%/machine.c %D%/machine.h \
	%D%/mmap.c \
	%D%/order.c %D%/order.h \
	%D%/space.c %D%/space.h
