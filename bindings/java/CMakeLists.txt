# hone.jar and libhone_jni, for Android and the desktop alike.
find_package(Java REQUIRED COMPONENTS Development)
include(UseJava)

add_library(hone_jni SHARED)
hone_configure_target(hone_jni
  PRIVATELY_USES hone::hone
  SOURCES
    jni/conversions.cc
    jni/natives.cc
)
hone_link_for_apps(hone_jni JNI_OnLoad)
if(NOT ANDROID) # whose jni.h is a system header
  get_filename_component(javac ${Java_JAVAC_EXECUTABLE} REALPATH)
  get_filename_component(headers ${javac}/../../include ABSOLUTE)
  string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
  target_include_directories(hone_jni SYSTEM PRIVATE ${headers} ${headers}/${system})
endif()

set(CMAKE_JAVA_COMPILE_FLAGS --release 8 -Xlint:all,-options)
if(HONE_WARNINGS_AS_ERRORS)
  list(APPEND CMAKE_JAVA_COMPILE_FLAGS -Werror)
endif()
add_jar(hone_jar OUTPUT_NAME hone OUTPUT_DIR ${PROJECT_BINARY_DIR}/lib
  SOURCES
    src/dev/hone/HoneException.java
    src/dev/hone/Metrics.java
    src/dev/hone/Native.java
    src/dev/hone/Optimizer.java
    src/dev/hone/Options.java
    src/dev/hone/Parameter.java
    src/dev/hone/Port.java
    src/dev/hone/Session.java
    src/dev/hone/Tensor.java
)
