find_package(Python REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT Python_Development.SABIModule_FOUND)
  message(FATAL_ERROR "Python's C headers are missing. On Debian: sudo apt install python3-dev")
endif()

# cffi reads plain declarations, so the header loses its preprocessor lines and its C++ guard.
set(header ${PROJECT_SOURCE_DIR}/core/include/quorad.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX REPLACE "#ifdef __cplusplus[^#]*#endif" "" declarations "${declarations}")
string(REGEX REPLACE "\n#[^\n]*" "" declarations "${declarations}")
file(CONFIGURE OUTPUT declarations.h CONTENT "${declarations}" @ONLY)
file(CONFIGURE OUTPUT preamble.c CONTENT "#include <quorad.h>\n")

add_custom_command(OUTPUT _core.c
  COMMAND Python::Interpreter -m cffi.gen_src read-sources quorad._core
          declarations.h preamble.c _core.c
  DEPENDS ${header})
Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI _core.c)
target_link_libraries(_core PRIVATE quorad)
install(TARGETS _core DESTINATION quorad)
