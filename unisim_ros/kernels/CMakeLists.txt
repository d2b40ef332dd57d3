# The CPU backend's library. The CUDA backend compiles the same headers at run time.
add_library(unisim_kernels MODULE cpu_runner.cpp)

find_package(Threads REQUIRED)
target_link_libraries(unisim_kernels PRIVATE Threads::Threads)
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(unisim_kernels PRIVATE OpenMP::OpenMP_CXX)
endif()

function(set_kernel_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON)
  # Equal bits everywhere need each operation rounded by itself, whatever flags the user has set.
  # The two flags after those change no value, and let branches and square roots vectorise.
  target_compile_options(${target} PRIVATE
    -O3 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
    -Wall -Wextra)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12[.]")
    # GCC 12.2 fuses a rotation's multiplies and adds when it vectorises unasked, whatever it is told.
    target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize -fvect-cost-model=very-cheap)
  endif()
endfunction()

function(add_instruction_set name)
  add_library(unisim_${name} OBJECT cpu_kernels.cpp)
  set_kernel_options(unisim_${name})
  target_compile_options(unisim_${name} PRIVATE ${ARGN})
  target_compile_definitions(unisim_${name} PRIVATE UNISIM_TABLE=${name}_table)
  target_sources(unisim_kernels PRIVATE $<TARGET_OBJECTS:unisim_${name}>)
endfunction()

set_kernel_options(unisim_kernels)
add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mbmi -mbmi2)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mbmi -mbmi2
    -mprefer-vector-width=512)
  target_compile_definitions(unisim_kernels PRIVATE UNISIM_X86)
endif()
