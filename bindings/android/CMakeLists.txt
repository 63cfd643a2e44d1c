# The target hone_aar packs hone.aar for the ABI that is configured: the Java API with its two
# libraries, and a Prefab package for an app's own C++.
set(aar ${CMAKE_CURRENT_BINARY_DIR}/aar)
set(module ${aar}/prefab/modules/hone)
set(prefab_libraries ${module}/libs/android.${ANDROID_ABI})
set(libraries ${aar}/jni/${ANDROID_ABI})

configure_file(AndroidManifest.xml.in ${aar}/AndroidManifest.xml @ONLY)
configure_file(proguard.txt ${aar}/proguard.txt COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/LICENSE ${aar}/LICENSE COPYONLY)
foreach(header hone.h hone.hpp)
  configure_file(${PROJECT_SOURCE_DIR}/include/hone/${header} ${module}/include/hone/${header} COPYONLY)
endforeach()
file(WRITE ${aar}/R.txt "")
file(CONFIGURE OUTPUT ${aar}/prefab/prefab.json CONTENT [[
{"schema_version": 2, "name": "hone", "version": "@PROJECT_VERSION@", "dependencies": []}
]])
file(CONFIGURE OUTPUT ${module}/module.json CONTENT [[
{"export_libraries": [], "android": {}}
]])
# The C++ runtime is inside the library and hidden, so an app may use any.
file(CONFIGURE OUTPUT ${prefab_libraries}/abi.json CONTENT [[
{"abi": "@ANDROID_ABI@", "api": @ANDROID_PLATFORM_LEVEL@, "ndk": @ANDROID_NDK_MAJOR@, "stl": "none", "static": false}
]])
file(MAKE_DIRECTORY ${libraries})

add_custom_target(hone_aar
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_PROPERTY:hone_jar,JAR_FILE> classes.jar
  COMMAND ${CMAKE_STRIP} -o ${libraries}/libhone.so $<TARGET_FILE:hone>
  COMMAND ${CMAKE_STRIP} -o ${libraries}/libhone_jni.so $<TARGET_FILE:hone_jni>
  COMMAND ${CMAKE_COMMAND} -E copy ${libraries}/libhone.so ${prefab_libraries}
  COMMAND ${CMAKE_COMMAND} -E tar cf ${PROJECT_BINARY_DIR}/hone.aar --format=zip
    AndroidManifest.xml LICENSE R.txt classes.jar jni prefab proguard.txt
  WORKING_DIRECTORY ${aar} VERBATIM)
add_dependencies(hone_aar hone hone_jar hone_jni)
