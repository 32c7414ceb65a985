/* Mesa's software Vulkan driver, with a log of submissions and a way to lose the device.
 * TL_DRIVER_LOG names a file that gets a byte for each submission. TL_DRIVER_LOSES names a function
 * that answers VK_ERROR_DEVICE_LOST once there have been TL_DRIVER_AFTER submissions. */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { device_lost = -4 };
typedef void (*Function)(void);
typedef Function (*Finder)(void* owner, const char* name);

static Finder find_for_device;
static Function submit, wait_for_semaphores;
static long submissions;

static Function real(const char* name) {
  void* symbol = dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name);
  Function function = NULL;
  memcpy((void*)&function, (void*)&symbol, sizeof(function));
  return function;
}

static int loses(const char* name) {
  const char* chosen = getenv("TL_DRIVER_LOSES");
  const char* after = getenv("TL_DRIVER_AFTER");
  return chosen && after && strcmp(chosen, name) == 0 && submissions >= strtol(after, NULL, 10);
}

static int32_t own_submit(void* queue, uint32_t count, const void* batches, uint64_t fence) {
  if (loses("vkQueueSubmit")) return device_lost;
  ++submissions;
  const char* path = getenv("TL_DRIVER_LOG");
  FILE* log = path ? fopen(path, "a") : NULL;
  if (log) {
    fputc('.', log);
    fclose(log);
  }
  return ((int32_t (*)(void*, uint32_t, const void*, uint64_t))submit)(queue, count, batches,
                                                                       fence);
}

static int32_t own_wait(void* device, const void* semaphores, uint64_t timeout) {
  const int32_t result =
      ((int32_t (*)(void*, const void*, uint64_t))wait_for_semaphores)(device, semaphores, timeout);
  return loses("vkWaitSemaphores") ? device_lost : result;
}

static Function own_find_for_device(void* device, const char* name) {
  const Function found = find_for_device(device, name);
  if (found && strcmp(name, "vkQueueSubmit") == 0) {
    submit = found;
    return (Function)own_submit;
  }
  if (found && strstr(name, "vkWaitSemaphores") == name) {
    wait_for_semaphores = found;
    return (Function)own_wait;
  }
  return found;
}

int32_t vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  return ((int32_t (*)(uint32_t*))real("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}

Function vk_icdGetInstanceProcAddr(void* instance, const char* name) {
  const Function found = ((Finder)real("vk_icdGetInstanceProcAddr"))(instance, name);
  if (!found || strcmp(name, "vkGetDeviceProcAddr") != 0) return found;
  find_for_device = (Finder)found;
  return (Function)own_find_for_device;
}
