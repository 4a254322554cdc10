import { createPriceList } from "./prices.ts";

export function createEc2Error(code: string, status = 400) {
  return {
    status,
    body: `<Response><Errors><Error><Code>${code}</Code><Message>${code}</Message></Error></Errors></Response>`,
  };
}

const createXmlResponse = (inside = "") => ({ body: `<Response>${inside}</Response>` });
const createJsonResponse = (value) => ({ body: JSON.stringify(value) });
const readXmlField = (text: string, name: string) => new RegExp(`<${name}>(.*?)</${name}>`).exec(text)?.[1];

function readParameterPairs(params: URLSearchParams, key: RegExp, value: (name: string) => string) {
  return [...params]
    .filter(([name]) => key.test(name))
    .map(([name, text]) => [text, params.get(value(name))]);
}

/** Implements what moto lacks: placement groups, prices, quotas, io2, tenancy and running instances. */
export function createGaps(nodes) {
  const placementGroups = new Map();
  /** The tenancy and address of each instance. */
  const launched = new Map();

  function fixInstanceResponse(answer) {
    const fixInstance = (text: string) => {
      const { tenancy, address } = launched.get(/^(.*?)</.exec(text)[1]) ?? {};
      const withTenancy = tenancy ? text.replace(/<tenancy>.*?</, `<tenancy>${tenancy}<`) : text;
      return address
        ? withTenancy.replace(/<(ipAddress|privateIpAddress)>.*?</g, `<$1>${address}<`)
        : withTenancy;
    };
    const [head, ...instances] = String(answer.body).split(/(?<=<instanceId>)/);
    return { ...answer, body: head + instances.map(fixInstance).join("") };
  }

  const operations = {
    GetProducts: ({ body }) => createJsonResponse(createPriceList(JSON.parse(body).Filters)),
    GetServiceQuota: () => createJsonResponse({ Quota: { QuotaName: "The quota", Value: 100_000 } }),
    CreatePlacementGroup({ params }) {
      const tags = readParameterPairs(params, /\.Key$/, (name) => name.replace(/Key$/, "Value"));
      placementGroups.set(params.get("GroupName"), new Map(tags));
      return createXmlResponse();
    },
    DeletePlacementGroup: ({ params }) =>
      placementGroups.delete(params.get("GroupName"))
        ? createXmlResponse()
        : createEc2Error("InvalidPlacementGroup.Unknown"),
    DescribePlacementGroups({ params }) {
      const filters = readParameterPairs(params, /^Filter\.\d+\.Name$/, (name) =>
        name.replace(/Name$/, "Value.1"),
      );
      const items = [...placementGroups]
        .filter(([, tags]) => filters.every(([name, value]) => tags.get(name.replace("tag:", "")) === value))
        .map(([name, tags]) => {
          const tagSet = [...tags].map(
            ([key, value]) => `<item><key>${key}</key><value>${value}</value></item>`,
          );
          return `<item><groupName>${name}</groupName><state>available</state><tagSet>${tagSet.join("")}</tagSet></item>`;
        });
      return createXmlResponse(`<placementGroupSet>${items.join("")}</placementGroupSet>`);
    },
    async RunInstances({ params }, forward) {
      const group = params.get("Placement.GroupName");
      if (group && !placementGroups.has(group)) return createEc2Error("InvalidPlacementGroup.Unknown");
      for (const [name, value] of [...params]) if (value === "io2") params.set(name, "gp3");
      const answer = await forward();
      for (const text of String(answer.body).split("<instanceId>").slice(1)) {
        const id = /^(.*?)</.exec(text)[1];
        const index = Number(readXmlField(text, "amiLaunchIndex"));
        const userData = params.get("UserData");
        const address = userData && (await nodes.launch({ id, index, userData }));
        launched.set(id, { tenancy: params.get("Placement.Tenancy"), address });
      }
      return fixInstanceResponse(answer);
    },
    DescribeInstances: async (_, forward) => fixInstanceResponse(await forward()),
    async TerminateInstances({ params }, forward) {
      await nodes.terminate(params.get("InstanceId.1"));
      return forward();
    },
    "S3 PUT": ({ url }, forward) =>
      // S3 would validate the upload against the presigned URL's checksum, which moto ignores.
      /x-amz-checksum/i.test(url) ? { status: 400, body: "BadDigest" } : forward(),
  };

  return {
    placementGroups,
    answer: async (call, forward) => (operations[call.operation] ?? forward)(call, forward),
  };
}
