# Written for hipcc. The static library has relocatable device code, and the shared one has not.
HIPCC ?= hipcc
CXXFLAGS = -std=c++17 -fPIC -Wall -DFACTOR=3 -MD -MP

program: main.o libscale.a libsum.so
	$(HIPCC) -fgpu-rdc main.o -L. -lscale -lsum -Wl,-rpath,$(CURDIR) -o $@
libscale.a: scale.o
	ar rcs $@ $^
libsum.so: sum.hip
	$(HIPCC) $(CXXFLAGS) -shared $< -o $@
main.o: main.hip
	$(HIPCC) $(CXXFLAGS) -fgpu-rdc -c $< -o $@
scale.o: scale.cpp
	$(HIPCC) $(CXXFLAGS) -fgpu-rdc -c $< -o $@

-include *.d
