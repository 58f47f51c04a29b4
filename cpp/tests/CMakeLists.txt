add_library(pyrec_test_support OBJECT world.cpp)
target_link_libraries(pyrec_test_support PUBLIC pyrec)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(pyrec_tests main.cpp ${test_sources})
target_link_libraries(pyrec_tests PRIVATE pyrec_test_support)

add_executable(fuzz_loader fuzz_loader.cpp)
target_link_libraries(fuzz_loader PRIVATE pyrec_test_support)

foreach(source IN LISTS test_sources)
  string(REGEX REPLACE ".*/test_(.*)\\.cpp" "\\1" group "${source}")
  add_test(NAME ${group} COMMAND pyrec_tests test_${group}.cpp)
endforeach()
add_test(NAME fuzz COMMAND fuzz_loader 300)
