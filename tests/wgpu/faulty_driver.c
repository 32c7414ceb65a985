/* Mesa's software Vulkan driver, with a log of submissions and a way to lose the device.
 * TL_DRIVER_LOG names a file that gets a byte for each submission. TL_DRIVER_LOSES names a function
 * that answers VK_ERROR_DEVICE_LOST once there have been TL_DRIVER_AFTER submissions. So does
 * TL_DRIVER_FAILS, for VK_ERROR_OUT_OF_DEVICE_MEMORY, and TL_DRIVER_ABORTS, for a failed assertion.
 */

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { out_of_memory = -2, device_lost = -4 };
typedef void (*Function)(void);
typedef Function (*Finder)(void* owner, const char* name);

static Finder find_for_device;
static Function submit, wait_for_semaphores, end_commands;
static long submissions;

static Function real(const char* name) {
  void* symbol = dlsym(dlopen("libvulkan_lvp.so", RTLD_NOW), name);
  Function function = NULL;
  memcpy((void*)&function, (void*)&symbol, sizeof(function));
  return function;
}

static int is_chosen(const char* variable, const char* name) {
  const char* chosen = getenv(variable);
  const char* after = getenv("TL_DRIVER_AFTER");
  return chosen && after && strcmp(chosen, name) == 0 && submissions >= strtol(after, NULL, 10);
}

/* Zero if the function is to work. */
static int32_t fault_of(const char* name) {
  if (is_chosen("TL_DRIVER_ABORTS", name)) abort();
  if (is_chosen("TL_DRIVER_FAILS", name)) return out_of_memory;
  return is_chosen("TL_DRIVER_LOSES", name) ? device_lost : 0;
}

static int32_t own_end(void* commands) {
  const int32_t result = ((int32_t (*)(void*))end_commands)(commands);
  return result != 0 ? result : fault_of("vkEndCommandBuffer");
}

static int32_t own_submit(void* queue, uint32_t count, const void* batches, uint64_t fence) {
  const int32_t fault = fault_of("vkQueueSubmit");
  if (fault != 0) return fault;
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
  return result != 0 ? result : fault_of("vkWaitSemaphores");
}

static Function own_find_for_device(void* device, const char* name) {
  const Function found = find_for_device(device, name);
  if (found && strcmp(name, "vkQueueSubmit") == 0) {
    submit = found;
    return (Function)own_submit;
  }
  if (found && strcmp(name, "vkEndCommandBuffer") == 0) {
    end_commands = found;
    return (Function)own_end;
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
