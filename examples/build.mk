# The build of doc/guide.md. Both programs wait for a generated file.
all: slow service

slow service: %: %.c words.txt
	$(CC) -O2 -g -pthread -o $@ $<

words.txt:
	seq 1000000 | sort --parallel=1 -r -o $@
