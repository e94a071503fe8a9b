add_library(quorad
  src/activity.c src/batch.c src/cleaner.c src/codebook.c src/decimator.c src/detector.c
  src/extractor.c src/emd.c src/fft_plan.c src/floor.c src/listener.c src/message.c src/model.c src/normalise.c
  src/profiler.c src/ranger.c src/resampler.c src/stft.c src/valleys.c src/voter.c src/simd/dispatch.c)
add_library(quorad::quorad ALIAS quorad)
target_include_directories(quorad PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(quorad PUBLIC m)

add_library(quorad_flags INTERFACE)
target_compile_options(quorad_flags INTERFACE
  -fno-math-errno -fno-trapping-math -ffp-contract=fast -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
target_link_libraries(quorad PRIVATE $<BUILD_INTERFACE:quorad_flags>)

# Builds the hot loops once more, for one instruction set. The library picks one at run time.
function(add_routines name lanes)
  add_library(quorad_${name} OBJECT src/simd/routines.c)
  target_include_directories(quorad_${name} PRIVATE include)
  target_compile_definitions(quorad_${name} PRIVATE LANES=${lanes} ROUTINES=quorad_routines_${name})
  target_compile_options(quorad_${name} PRIVATE ${ARGN})
  target_link_libraries(quorad_${name} PRIVATE quorad_flags)
  target_sources(quorad PRIVATE $<TARGET_OBJECTS:quorad_${name}>)
  string(TOUPPER ${name} upper)
  target_compile_definitions(quorad PRIVATE QUORAD_HAS_${upper})
endfunction()

add_routines(scalar 1)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  add_routines(avx2 8 -mavx2 -mfma)
  add_routines(avx512 16 -mavx512f -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_routines(neon 4)
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(armv[78]|aarch64)")
  # NEON flushes denormals here, so GCC uses it for vector types only when told that this is fine.
  add_routines(neon 4 -march=armv7-a -mfpu=neon-vfpv4 -funsafe-math-optimizations
    -fno-associative-math -fno-reciprocal-math)
endif()

# A wheel holds the core inside its module, so it takes none of this.
if(NOT SKBUILD)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/quorad)
  install(TARGETS quorad EXPORT quorad INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES include/quorad.h TYPE INCLUDE)
  install(EXPORT quorad NAMESPACE quorad:: FILE quoradConfig.cmake DESTINATION ${package_folder})
  write_basic_package_version_file(quoradConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/quoradConfigVersion.cmake DESTINATION ${package_folder})
endif()

if(QUORAD_TESTS)
  add_subdirectory(tests)
endif()
