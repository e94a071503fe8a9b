cmake_minimum_required(VERSION 3.25)
project(quorad VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# So that a shared library or a Python module can link the core.
if(UNIX AND NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

if(SKBUILD)
  set(CMAKE_C_VISIBILITY_PRESET hidden)
  add_subdirectory(core)
  add_subdirectory(python/binding)
else()
  option(QUORAD_TESTS "Build the core's tests" ${PROJECT_IS_TOP_LEVEL})
  enable_testing()
  add_subdirectory(core)
endif()
