cmake_minimum_required(VERSION 3.20)
project(pyrec LANGUAGES CXX)

option(PYREC_PYTHON "Build the Python extension instead of the C++ tests" OFF)
option(PYREC_WERROR "Treat warnings as errors" OFF)
option(PYREC_EMULATE_AVX512 "Also run the tests with the AVX-512 kernels through SIMDe, on any x86 CPU" OFF)
set(PYREC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Without fused multiply-adds every instruction set rounds alike.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(PYREC_WERROR)
  add_compile_options(-Werror)
endif()
if(PYREC_SANITIZE)
  add_compile_options(-fsanitize=${PYREC_SANITIZE} -fno-sanitize-recover=all -g1 -O1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PYREC_SANITIZE})
endif()

find_package(Threads REQUIRED)
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/cpp/(python|simd|tests)/[^/]*$")
add_library(pyrec STATIC ${engine_sources} cpp/simd/dispatch.cpp cpp/simd/portable.cpp)

# So that a new term of the score needs no line but the one that lists it.
file(GLOB term_includes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/cpp cpp/model/terms/*.h)
list(TRANSFORM term_includes REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" term_includes ${term_includes})
file(CONFIGURE OUTPUT generated/model/all_terms.h CONTENT "${term_includes}")
target_include_directories(pyrec PUBLIC cpp ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(pyrec PUBLIC Threads::Threads)

# Reading the standard headers is a third of the time that a file takes to compile.
target_precompile_headers(pyrec PRIVATE <algorithm> <array> <cmath> <functional> <istream> <memory> <mutex> <numeric>
                          <optional> <ranges> <shared_mutex> <span> <string> <thread> <unordered_map> <vector>)
file(GLOB kernel_sources cpp/simd/avx*.cpp cpp/simd/neon.cpp cpp/simd/portable.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# Only these files may use instructions beyond the baseline; dispatch.cpp decides whether they run.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(pyrec PRIVATE cpp/simd/avx2.cpp cpp/simd/avx512.cpp)
  set_source_files_properties(cpp/simd/avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(cpp/simd/avx512.cpp PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512vl;-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(pyrec PRIVATE cpp/simd/neon.cpp)
endif()

# Tracing every vector load makes the tests of threads take over ten minutes. The kernels' callers are still traced.
if(PYREC_SANITIZE STREQUAL "thread")
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
endif()

# A folder compiles as one file, which is quicker, so private names must differ within a folder.
set_target_properties(pyrec PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS engine_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(PYREC_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/python/*.cpp)
  pybind11_add_module(_pyrec NO_EXTRAS ${binding_sources})
  target_link_libraries(_pyrec PRIVATE pyrec)
else()
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
