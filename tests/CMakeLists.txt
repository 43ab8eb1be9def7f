find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Each folder under unit/ and system/ is one test program, named after its path.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" unit/*)
foreach(folder IN LISTS folders)
  string(MAKE_C_IDENTIFIER "${folder}" name)
  add_executable(${name})
  edgelink_add_folders(${name} ${folder})
  target_link_libraries(${name} PRIVATE edgelink_edge $<TARGET_NAME_IF_EXISTS:edgelink_service>
                        GTest::gmock GTest::gtest_main rapidcheck)
endforeach()
