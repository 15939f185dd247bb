import { exercise } from "./service.js";

export async function POST(request) {
  const { folder, servers } = await request.json();
  return Response.json(await exercise(folder, servers));
}
