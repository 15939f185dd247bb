/**
 * An AWS Lambda function that appends each batch of SQS messages to the table at TABLE_URL.
 * Any number of instances can run at once.
 */
import { Table } from "varve";

// This runs once for each instance, so later invocations read only the commits that are new.
const table = await Table.create(process.env.TABLE_URL, {
  schema: "message_id string not null, sent timestamp not null, body string",
  ifNotExists: true,
});

export async function handler({ Records }) {
  const writer = table.writer({ compact: true, epochUnit: "ms" });
  await writer.write(
    Records.map(({ messageId, attributes, body }) => ({
      message_id: messageId,
      sent: Number(attributes.SentTimestamp),
      body,
    })),
  );
  // Lambda freezes the process when the handler returns, so nothing may be left in the buffer.
  await writer.close();
}
