libperfdata_a_SOURCES += \
	%D%/kernel_map.c %D%/kernel_map.h \
	%D%/machine.c %D%/machine.h \
	%D%/mmap.c \
	%D%/order.c %D%/order.h \
	%D%/roots.c %D%/roots.h \
	%D%/scene.c %D%/scene.h \
	%D%/space.c %D%/space.h
