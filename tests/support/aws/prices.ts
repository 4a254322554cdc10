/** A Price List API response for `filters`: $1.50 an hour for dedicated tenancy, and $1.40 for shared. */
export function createPriceList(filters) {
  const tenancy = filters.find(({ Field }) => Field === "tenancy").Value;
  const rate = {
    unit: "Hrs",
    pricePerUnit: { USD: { Dedicated: "1.5000000000", Shared: "1.4000000000" }[tenancy] },
  };
  const terms = { OnDemand: { "SKU.TERM": { priceDimensions: { "SKU.TERM.RATE": rate } } } };
  return { PriceList: [JSON.stringify({ product: { attributes: { tenancy } }, terms })] };
}
