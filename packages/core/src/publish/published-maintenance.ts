import type { RequestOptions } from "#storage";
import { DeltaMaintenance } from "../delta/maintenance/delta-maintenance.js";
import type { Fault } from "../format/fault.js";
import type { Expiry, Retention } from "../format/table-maintenance.js";
import type { TableState } from "../format/table-state.js";
import { isIcebergTable } from "../iceberg/metadata/metadata-files.js";
import { PUBLISHED_FOLDER } from "./published-folder.js";

const loadMaintenanceOperations = () => import("./vacuum-and-verify.js");

/** The maintenance of a Delta table, and of its published Iceberg table if it has one. */
export class PublishedMaintenance extends DeltaMaintenance {
  override async expiry(
    head: TableState,
    retention: Retention,
    options?: RequestOptions,
  ): Promise<Expiry> {
    const expiry = await super.expiry(head, retention, options);
    const { floor } = expiry;
    return {
      floor,
      plan: async (pins, request) => {
        if (!(await this.#isPublished(request))) return expiry.plan(pins, request);
        const { planPublishedVacuum, joinPlans } = await loadMaintenanceOperations();
        // The published table is read first, so that the Delta head that is read next covers any
        // later publication.
        const iceberg = await planPublishedVacuum(this.format.folder, floor, retention, request);
        const plan = await expiry.plan(pins, request);
        return iceberg ? joinPlans(plan, iceberg) : plan;
      },
    };
  }

  override async *faults(
    head: TableState,
    options: RequestOptions & { deep?: boolean },
  ): AsyncIterable<Fault> {
    yield* super.faults(head, options);
    const request = { signal: options.signal };
    if (!(await this.#isPublished(request))) return;
    const { publishedFaults } = await loadMaintenanceOperations();
    yield* publishedFaults(this.format.folder, await this.filesOf(head, request), request);
  }

  #isPublished(options?: RequestOptions): Promise<boolean> {
    return isIcebergTable(this.format.folder.child(PUBLISHED_FOLDER), options);
  }
}
