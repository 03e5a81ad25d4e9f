// Replaces functions with wrappers that look like them and cannot make them fail.
const fs = require("node:fs");

let insideHook = false;

/** Runs the hook's own code. Its errors are dropped, and its use of `fs` goes unreported. */
function guarded(action, first, second) {
  if (insideHook) return undefined;
  insideHook = true;
  try {
    return action(first, second);
  } catch {
    return undefined;
  } finally {
    insideHook = false;
  }
}

function replace(owner, name, makeWrapper) {
  const original = owner[name];
  if (typeof original !== "function") return;
  const wrapper = makeWrapper(original);
  const {
    prototype: _prototype,
    arguments: _arguments,
    caller: _caller,
    ...own
  } = Object.getOwnPropertyDescriptors(original);
  Object.defineProperties(wrapper, own);
  if (Object.hasOwn(owner, name)) owner[name] = wrapper;
  else Object.defineProperty(owner, name, { value: wrapper, writable: true, configurable: true });
}

/** How a call's outcome reaches `done(failed, result)`, for each of the three forms of `fs`. */
const FORMS = {
  sync(original, self, args, done) {
    let outcome;
    try {
      outcome = [undefined, original.apply(self, args)];
      return outcome[1];
    } finally {
      // Not a catch: to throw again would make Node show this line as the source of an uncaught error.
      guarded(done, !outcome, outcome?.[1]);
    }
  },
  callback(original, self, args, done) {
    const at = args.findLastIndex((each) => typeof each === "function");
    if (at < 0) return FORMS.sync(original, self, args, done);
    const callback = args[at];
    let pending = true;
    const finish = (failed, result) => {
      if (pending) guarded(done, failed, result);
      pending = false;
    };
    args[at] = function (...results) {
      finish(Boolean(results[0]), results[1]);
      return callback.apply(this, results);
    };
    let threw = true;
    try {
      const result = original.apply(self, args);
      threw = false;
      return result;
    } finally {
      if (threw) finish(true);
    }
  },
  promise(original, self, args, done) {
    return original.apply(self, args).then(
      (result) => {
        guarded(done, false, result);
        return result;
      },
      (error) => {
        guarded(done, true);
        throw error;
      },
    );
  },
};

/** Calls `before(args, self)` ahead of each call. If that returns a function, it gets `(failed, result)` at the end. */
function observe(owner, name, before, form = "sync") {
  const follow = FORMS[form];
  replace(
    owner,
    name,
    (original) =>
      function (...args) {
        const done = guarded(before, args, this);
        return typeof done === "function" ? follow(original, this, args, done) : original.apply(this, args);
      },
  );
}

/** Observes all three forms of one function of `fs`. */
function observeFs(name, before) {
  observe(fs, `${name}Sync`, before);
  observe(fs, name, before, "callback");
  observe(fs.promises, name, before, "promise");
}

module.exports = { FORMS, guarded, observe, observeFs, replace };
