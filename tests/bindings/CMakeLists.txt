# The Java API on the desktop's JVM. The Python tests here need the package installed first.
find_package(Java REQUIRED COMPONENTS Development Runtime)
include(UseJava)
find_jar(JUNIT_JAR junit4)
get_target_property(hone_jar_file hone_jar JAR_FILE)

add_jar(java_test INCLUDE_JARS hone_jar ${JUNIT_JAR} SOURCES SessionTest.java)
add_dependencies(java_test hone_jni)
add_test(NAME java_test
  COMMAND ${Java_JAVA_EXECUTABLE} -Xcheck:jni
    -Djava.library.path=$<TARGET_FILE_DIR:hone_jni>
    -Dmodel=${PROJECT_SOURCE_DIR}/examples/new_camera/classifier.onnx
    -cp ${hone_jar_file}:${JUNIT_JAR}:$<TARGET_PROPERTY:java_test,JAR_FILE>
    org.junit.runner.JUnitCore SessionTest)
set_tests_properties(java_test PROPERTIES
  ENVIRONMENT LC_ALL=C.UTF-8 FAIL_REGULAR_EXPRESSION "WARNING|Warning")
