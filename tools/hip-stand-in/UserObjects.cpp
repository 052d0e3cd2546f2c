// Counted references, by which graphs keep a program's own resources alive.

#include "Graph.h"

namespace kiln::hip {

struct UserObject : Tracked<UserObject> {
  UserObject(HostCall destroy, uint64_t references)
      : destroy(destroy), references(references) {}

  HostCall destroy;
  uint64_t references;
};

static bool isCount(unsigned count) { return count > 0 && count <= INT32_MAX; }

void retain(UserObject *object, uint64_t count) {
  auto lock = lockGraphs();
  if (UserObject::exists(object))
    object->references += count;
}

/// As in HIP, releasing more than there is does nothing.
void release(UserObject *object, uint64_t count) {
  auto lock = lockGraphs();
  if (!UserObject::exists(object) || count > object->references)
    return;
  object->references -= count;
  if (object->references)
    return;
  HostCall destroy = object->destroy;
  delete object;
  destroy.function(destroy.data);
}

HIP_CALL Code hipUserObjectCreate(UserObject **object, void *data,
                                  void (*destroy)(void *), unsigned count,
                                  unsigned flags) {
  constexpr unsigned noDestructorSync = 1;
  if (!object || !destroy || !isCount(count) || flags != noDestructorSync)
    return finish(InvalidValue);
  return answer(object, new UserObject({destroy, data}, count));
}

HIP_CALL Code hipUserObjectRetain(UserObject *object, unsigned count) {
  if (!object || !isCount(count))
    return finish(InvalidValue);
  retain(object, count);
  return finish(Success);
}

HIP_CALL Code hipUserObjectRelease(UserObject *object, unsigned count) {
  if (!object || !isCount(count))
    return finish(InvalidValue);
  release(object, count);
  return finish(Success);
}

HIP_CALL Code hipGraphRetainUserObject(Graph *graph, UserObject *object,
                                       unsigned count, unsigned flags) {
  constexpr unsigned move = 1;
  auto lock = lockGraphs();
  if (!Graph::exists(graph) || !UserObject::exists(object) || !isCount(count) ||
      flags > move)
    return finish(InvalidValue);
  if (flags != move)
    retain(object, count);
  graph->userObjects[object] += count;
  return finish(Success);
}

HIP_CALL Code hipGraphReleaseUserObject(Graph *graph, UserObject *object,
                                        unsigned count) {
  auto lock = lockGraphs();
  if (!Graph::exists(graph) || !object || !isCount(count))
    return finish(InvalidValue);
  auto held = graph->userObjects.find(object);
  if (held != graph->userObjects.end() && count <= held->second) {
    held->second -= count;
    if (held->second == 0)
      graph->userObjects.erase(held);
    release(object, count);
  }
  return finish(Success);
}

} // namespace kiln::hip
