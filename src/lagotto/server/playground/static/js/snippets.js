// A request as a program in each language. The key is read from the environment, and never written out.

const KEY = "LAGOTTO_API_KEY";

export const LANGUAGES = { curl, Python: python, JavaScript: javascript };

function curl({ baseUrl, name, body, needsKey }) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${body.stream ? "-N " : ""}${quoted(`${baseUrl}/${name}`)}`,
    needsKey && `-H "Authorization: Bearer $${KEY}"`,
    "-H 'Content-Type: application/json'",
    `-d ${quoted(indented(body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

function python({ baseUrl, name, body, needsKey }) {
  const fields = Object.entries(body).map(([field, value]) => `    ${field}=${pythonValue(value)},\n`);
  return `${needsKey ? "import os\n" : ""}from tavily import TavilyClient

client = TavilyClient(
    api_key=${needsKey ? `os.environ["${KEY}"]` : '"any"'},
    api_base_url=${pythonValue(baseUrl)},
)
response = client.${name}(
${fields.join("")})
${body.stream ? 'for chunk in response:\n    print(chunk.decode(), end="")' : "print(response)"}`;
}

function pythonValue(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value); // JSON's escapes are all Python's too
  if (Array.isArray(value)) return `[${value.map(pythonValue).join(", ")}]`;
  return `{${Object.entries(value)
    .map((pair) => pair.map(pythonValue).join(": "))
    .join(", ")}}`;
}

function javascript({ baseUrl, name, body, needsKey }) {
  const ending = body.stream
    ? "for await (const chunk of response.body)\n  process.stdout.write(chunk);"
    : "console.log(await response.json());";
  return `const url = ${JSON.stringify(`${baseUrl}/${name}`)};
const response = await fetch(url, {
  method: "POST",
  headers: {${needsKey ? `\n    Authorization: \`Bearer \${process.env.${KEY}}\`,` : ""}
    "Content-Type": "application/json",
  },
  body: JSON.stringify(${indented(body)}),
});
${ending}`;
}

const indented = (body) => JSON.stringify(body, null, 2).replaceAll("\n", "\n  ");
