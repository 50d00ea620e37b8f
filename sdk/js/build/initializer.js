/**
 * Appended to the bindings that ComponentizeJS generates. They are one script, so this sees their
 * variables, and a function declared here replaces theirs. It is written for the pinned version.
 */

/**
 * Theirs measures a string in an interpreted loop, which takes longer than all the rest of a call.
 * @param {string} text
 * @param {typeof $realloc} allocate
 * @param {typeof $memory} memory
 * @returns {{ ptr: number, len: number }}
 */
function _utf8AllocateAndEncode(text, allocate, memory) {
  if (typeof text !== "string") throw new TypeError(`expected a string, not ${typeof text}`);
  const bytes = TEXT_ENCODER_UTF8.encode(text);
  const ptr = bytes.length === 0 ? 1 : allocate(0, 0, 1, bytes.length);
  new Uint8Array(memory.buffer, ptr, bytes.length).set(bytes);
  return { ptr, len: bytes.length };
}

/**
 * Lets src/rehearsal.ts call `get-resource-content` the way the host does.
 * @param {(request: any) => unknown} getResourceContent
 * @param {string} template
 * @param {string} variable The template's only one.
 * @param {string[]} values One for each call.
 * @returns {Promise<void>}
 */
contentGlobal.purveyRehearse = async (getResourceContent, template, variable, values) => {
  const [realloc, dealloc] = [$realloc, $dealloc];
  // Whatever the real allocator gave out would be freed in every instance, after its first call.
  const arena = realloc(0, 0, 8, 4096);
  let used = 0;
  $realloc = (_old, _oldSize, _alignment, size) => {
    const start = used;
    used += Math.ceil(size / 8) * 8;
    return arena + start;
  };
  $dealloc = () => {};
  /** @type {(text: string) => number[]} */
  const lowered = (text) => Object.values(_utf8AllocateAndEncode(text, $realloc, $memory));

  resources010GetResourceContent = getResourceContent;
  for (const value of values) {
    used = 0;
    const [variables, result] = [$realloc(0, 0, 4, 16), $realloc(0, 0, 4, 128)];
    new Uint32Array($memory.buffer, variables, 4).set([...lowered(variable), ...lowered(value)]);
    const request = [...lowered(template), 1, ...lowered(template), variables, 1];
    await export_resources_0_1_0$getResourceContent(...request, result);
  }
  [$realloc, $dealloc] = [realloc, dealloc];
  delete contentGlobal.purveyRehearse;
};
