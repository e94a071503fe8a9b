cmake_minimum_required(VERSION 3.25)
project(doppler LANGUAGES C)

find_package(quorad 0.1 REQUIRED)
add_executable(doppler doppler.c)
target_link_libraries(doppler PRIVATE quorad::quorad)
