import { exercise } from "./service.js";

const [folder, stores] = process.argv.slice(2);
void exercise(folder, JSON.parse(stores)).then((report) => console.log(JSON.stringify(report)));
