const library = await import("../dist/index.js");
const [name, argument] = process.argv.slice(2);
const { error } = await library[name](JSON.parse(argument));
if (error) throw new Error(error.message);
