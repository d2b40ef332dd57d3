# The library that is preloaded into the programs of a repeatable run.
add_library(unisim_clock MODULE
  fast_dds.c files.c locks.c mappings.c processes.c random.c supervisor.c time.c turns.c)

find_package(Threads REQUIRED)
target_link_libraries(unisim_clock PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(unisim_clock PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
# It defines functions that _FORTIFY_SOURCE would, and C++ exceptions pass through pthread_once.
# Its thread-local variables must not need malloc.
target_compile_options(unisim_clock PRIVATE
  -O2 -U_FORTIFY_SOURCE -fexceptions -ftls-model=initial-exec -Wall -Wextra)
