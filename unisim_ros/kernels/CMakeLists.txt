# The CPU backend's library. The CUDA backend compiles the same headers at run time.
add_library(unisim_kernels MODULE cpu_runner.cpp event_order.cpp fleet_planner/planner.cpp)

find_package(Threads REQUIRED)
target_link_libraries(unisim_kernels PRIVATE Threads::Threads)

# Python refuses a library that was built from other headers than those it reads (backends/layout.py).
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(digests)
foreach(header IN LISTS headers)
  file(SHA256 "${header}" digest)
  string(SUBSTRING ${digest} 0 16 digest)
  list(APPEND digests ${digest})
endforeach()
list(JOIN digests - digests)
target_compile_definitions(unisim_kernels PRIVATE UNISIM_DIGESTS="${digests}")

set(UNISIM_OPTIMIZATION -O3 CACHE STRING "The kernels' level of optimisation")
option(UNISIM_WIDE_VECTORS "On x86-64, also build the kernels for AVX2 and AVX-512" ON)

function(set_kernel_options target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON)
  # Equal bits everywhere need each operation rounded by itself, whatever flags the user has set.
  # The two flags after those change no value, and let branches and square roots vectorise.
  target_compile_options(${target} PRIVATE
    ${UNISIM_OPTIMIZATION} -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
    -Wall -Wextra)
endfunction()

function(add_instruction_set name)
  add_library(unisim_${name} OBJECT cpu_kernels.cpp)
  if(name STREQUAL baseline)
    target_sources(unisim_baseline PRIVATE observations.cpp pose_table.cpp)
  endif()
  set_kernel_options(unisim_${name})
  target_compile_options(unisim_${name} PRIVATE ${ARGN})
  target_compile_definitions(unisim_${name} PRIVATE UNISIM_TABLE=${name}_table)
  target_sources(unisim_kernels PRIVATE $<TARGET_OBJECTS:unisim_${name}>)
endfunction()

set_kernel_options(unisim_kernels)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(baseline)
else()
  # GCC 12.2 fuses the multiplies and adds of a rotation when it vectorises unasked, whatever it is
  # told. So it must lack those instructions; where it cannot, it may fill only whole wide vectors.
  add_instruction_set(baseline -mno-avx)
  if(NOT UNISIM_WIDE_VECTORS)
    return()
  endif()
  add_instruction_set(avx2 -mavx2 -mbmi -mbmi2 -mno-avx512f -mno-fma)
  add_instruction_set(avx512 -mavx512dq -mavx512bw -mbmi -mbmi2 -mno-avx512vl -mprefer-vector-width=512)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12[.]")
    target_compile_options(unisim_avx512 PRIVATE -mno-fma -fvect-cost-model=very-cheap)
  endif()
  target_compile_definitions(unisim_kernels PRIVATE UNISIM_X86)
endif()
