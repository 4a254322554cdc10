export const PRODUCT_COUNT = 20_000;

const products = Array.from({ length: PRODUCT_COUNT }, (_, number) => ({
  code: `P${number}`,
  cents: 100 + ((number * 37) % 9900),
}));
const byCode = new Map(products.map((product) => [product.code, product]));

export function findProduct(code) {
  return byCode.get(code);
}
