// Reading the OpenAPI document, for the forms and the reference alike.

export class Spec {
  constructor(document) {
    this.document = document;
  }

  get endpoints() {
    return Object.entries(this.document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, more]) => ({ path, method: method.toUpperCase(), ...more })),
    );
  }

  /** The fields of an endpoint's body, or its parameters. */
  takes({ requestBody, parameters = [] }) {
    if (requestBody) return this.fields(requestBody.content["application/json"].schema);
    return parameters.map(({ name, schema, required }) => this.#field(name, schema, required));
  }

  fields(schema) {
    const { properties = {}, required = [] } = this.#resolve(schema);
    return Object.entries(properties).map(([name, part]) => this.#field(name, part, required.includes(name)));
  }

  /** Every shape that a value may have, null among them. */
  shapes(schema) {
    const resolved = this.#resolve(schema);
    return resolved.anyOf?.flatMap((part) => this.shapes(part)) ?? [resolved];
  }

  #field(name, schema, required) {
    return { name, required, schema, description: schema.description, fallback: schema.default };
  }

  #resolve(schema) {
    return schema.$ref ? this.document.components.schemas[schema.$ref.split("/").pop()] : schema;
  }
}
