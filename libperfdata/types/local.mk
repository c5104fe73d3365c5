libperfdata_a_SOURCES += \
	%D%/call_sites.c %D%/call_sites.h \
	%D%/contents.c %D%/contents.h \
	%D%/debug_info.c %D%/debug_info.h \
	%D%/flow.c %D%/flow.h \
	%D%/operands.c %D%/operands.h \
	%D%/optimisation.c %D%/optimisation.h \
	%D%/type.c %D%/type.h \
	%D%/variables.c %D%/variables.h
