add_test(NAME Layers COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py")
set_tests_properties(Layers PROPERTIES LABELS scripts)
