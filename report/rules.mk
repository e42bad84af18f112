# For the summary's kernel names. What does not print a summary does not load it.
override LDLIBS += -l:libstdc++.so.6
