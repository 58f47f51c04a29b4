file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
file(GLOB earlier_files ${PROJECT_SOURCE_DIR}/tests/fixtures/*-v[12].pyrec)

add_library(test_world OBJECT world.cpp)
add_library(test_cases OBJECT main.cpp ${test_sources})
add_library(test_fuzzer OBJECT fuzz_loader.cpp)
set_target_properties(test_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(part test_world test_cases test_fuzzer)
  target_link_libraries(${part} PUBLIC pyrec)
  target_precompile_headers(${part} REUSE_FROM pyrec)
endforeach()
if(PYREC_SANITIZE)  # GCC then gives false alarms about std::optional; the NEON build keeps the warning
  target_compile_options(test_cases PRIVATE -Wno-maybe-uninitialized)
endif()

# Links the programs and lists their tests. Further arguments are objects that replace the library's own.
function(add_suite suffix environment)
  add_executable(pyrec_tests${suffix})
  target_link_libraries(pyrec_tests${suffix} PRIVATE test_cases test_world ${ARGN})
  add_executable(fuzz_loader${suffix})
  target_link_libraries(fuzz_loader${suffix} PRIVATE test_fuzzer test_world ${ARGN})

  set(names fuzz${suffix} fuzz_earlier_formats${suffix})
  add_test(NAME fuzz${suffix} COMMAND fuzz_loader${suffix} 300)
  add_test(NAME fuzz_earlier_formats${suffix} COMMAND fuzz_loader${suffix} 100 0 ${earlier_files})
  foreach(source IN LISTS test_sources)
    string(REGEX REPLACE ".*/test_(.*)\\.cpp" "\\1" group "${source}")
    add_test(NAME ${group}${suffix} COMMAND pyrec_tests${suffix} test_${group}.cpp)
    list(APPEND names ${group}${suffix})
  endforeach()
  set_tests_properties(${names} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

if(NOT earlier_files)
  message(FATAL_ERROR "The tests need tests/fixtures/*-v[12].pyrec")
endif()
add_suite("" "")

if(PYREC_EMULATE_AVX512)
  add_library(emulated_avx512 OBJECT ../simd/avx512.cpp ../simd/dispatch.cpp)
  target_link_libraries(emulated_avx512 PUBLIC pyrec)
  target_compile_definitions(emulated_avx512 PRIVATE PYREC_EMULATE_AVX512)
  # Sanitizing every lane of the emulation would take minutes. The kernels' callers are still sanitized.
  target_compile_options(emulated_avx512 PRIVATE -Wno-psabi -fno-sanitize=all -O3)
  add_suite(_avx512 PYREC_SIMD=avx512 emulated_avx512)  # naming the level makes a build that lacks it fail
endif()
