"use strict";
// The part of builder.py that runs in Node. assembly.json describes it to jsii.

const cdk8s = require("cdk8s");
const { ServiceAccount } = require("cdk8s-plus-27");

/** Its body stays in Python, to which it passes each call. Errors show a class's name, so it keeps cdk8s's. */
class ApiObject extends cdk8s.ApiObject {
  #builder;

  constructor(scope, id, props, builder) {
    super(scope, id, props);
    this.#builder = builder;
    const metadata = this.metadata;
    let filled = false;
    Object.defineProperty(this, "metadata", {
      get: () => {
        if (!filled) {
          filled = true;
          builder.fillMetadata(this);
        }
        return metadata;
      },
    });
  }

  addJsonPatch(...patches) {
    this.#builder.patch(this, patches);
  }

  toJson() {
    return this.#builder.jsonOf(this);
  }
}

/** Python's subclass supplies `fillMetadata`, `patch` and `jsonOf`. */
exports.Builder = class Builder {
  /** Puts all the objects in the tree, or none of them. */
  build(scopes, orders) {
    const built = [];
    try {
      for (const { scope: index, id, props, isAccount, isDefault } of JSON.parse(orders)) {
        const scope = scopes[index];
        built.push(isAccount ? new ServiceAccount(scope, id, props) : new ApiObject(scope, id, props, this));
        if (isDefault) scope.node.defaultChild = built.at(-1);
      }
    } catch (error) {
      for (const object of built) object.node.scope.node.tryRemoveChild(object.node.id);
      throw error;
    }
    return built;
  }

  /** What `toJson` gives for each object, as JSON. A field that is null is left out, as jsii leaves it out. */
  read(objects) {
    return JSON.stringify(objects.map((object) => object.toJson()), (key, value) => value ?? undefined);
  }
};
