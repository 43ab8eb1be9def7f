// @ts-check
// Calls every method of Shlink's own client. Usage: node scenario.mjs BASE_URL KEY
import assert from 'node:assert/strict';
import {ShlinkApiClient} from '@shlinkio/shlink-js-sdk';
import {FetchHttpClient} from '@shlinkio/shlink-js-sdk/fetch';

const [baseUrl, apiKey] = process.argv.slice(2);
const client = new ShlinkApiClient(new FetchHttpClient(), {baseUrl, apiKey});

/** @type {(call: Promise<unknown>, status: number, type: string, more?: object) => Promise<void>} */
const refused = (call, status, type, more = {}) =>
  assert.rejects(call, {status, type: `https://shlink.io/api/error/${type}`, ...more});
/** @param {Parameters<ShlinkApiClient['listShortUrls']>[0]} filters */
const codes = async (filters) =>
  (await client.listShortUrls(filters)).data.map((link) => link.shortCode).join(' ');

assert.equal((await client.health()).status, 'pass');
await refused(new ShlinkApiClient(new FetchHttpClient(), {baseUrl, apiKey: 'wrong'}).listTags(),
              401, 'invalid-api-key');

const sale = {shortCode: 'spring/sale'};
const wanted = {longUrl: 'https://example.com/b', customSlug: sale.shortCode, title: 'Spring',
                tags: ['ads', 'web'], validUntil: '2099-01-01T01:00:00+01:00'};
const created = await client.createShortUrl(wanted);
assert.match(created.dateCreated, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/);
assert.deepEqual(created, {
  shortCode: 'spring/sale', shortUrl: 'https://s.example/spring/sale',
  longUrl: 'https://example.com/b', dateCreated: created.dateCreated, tags: ['ads', 'web'],
  meta: {validSince: null, validUntil: '2099-01-01T00:00:00+00:00', maxVisits: null},
  domain: null, title: 'Spring', crawlable: false, forwardQuery: true,
  visitsSummary: {total: 0, nonBots: 0, bots: 0}, visitsCount: 0, hasRedirectRules: false,
});
assert.deepEqual(await client.getShortUrl(sale), created);
assert.deepEqual(await client.createShortUrl({...wanted, findIfExists: true}), created);
await refused(client.createShortUrl({...wanted, tags: ['ads'], findIfExists: true}),
              400, 'non-unique-slug', {customSlug: 'spring/sale'});
await refused(client.createShortUrl({longUrl: 'nowhere'}),
              400, 'invalid-data', {invalidElements: ['longUrl']});
await refused(client.createShortUrl({longUrl: wanted.longUrl, maxVisits: 5}),
              400, 'invalid-data', {invalidElements: ['maxVisits']});

const other = {shortCode: 'go', domain: 'go.example'};
await client.createShortUrl(
    {longUrl: 'https://example.com/a', customSlug: 'go', domain: other.domain, tags: ['web']});
await client.createShortUrl({longUrl: 'https://example.com/c', customSlug: 'plain'});
assert.equal((await client.getShortUrl(other)).shortUrl, 'https://go.example/go');
await refused(client.getShortUrl({shortCode: 'go'}), 404, 'short-url-not-found', {shortCode: 'go'});

assert.equal(await codes({}), 'plain go spring/sale');
assert.equal(await codes({orderBy: {field: 'longUrl', dir: 'ASC'}}), 'go spring/sale plain');
assert.equal(await codes({searchTerm: 'SPRING'}), 'spring/sale');
assert.equal(await codes({tags: ['ads', 'web']}), 'go spring/sale');
assert.equal(await codes({tags: ['ads', 'web'], tagsMode: 'all'}), 'spring/sale');
assert.equal(await codes({excludeTags: ['ads', 'web']}), 'plain');
assert.equal(await codes({excludeTags: ['ads', 'web'], excludeTagsMode: 'all'}), 'plain go');
assert.equal(await codes({domain: 'DEFAULT'}), 'plain spring/sale');
assert.equal(await codes({startDate: '2098-01-01T00:00:00+00:00'}), '');
assert.deepEqual((await client.listShortUrls({page: '2', itemsPerPage: 2})).pagination,
                 {currentPage: 2, pagesCount: 2, itemsPerPage: 2, itemsInCurrentPage: 1, totalItems: 3});

const edited = await client.updateShortUrl(
    sale, {longUrl: 'https://example.com/d', validUntil: null, maxVisits: null, crawlable: false});
assert.deepEqual([edited.longUrl, edited.meta.validUntil, edited.title, edited.tags],
                 ['https://example.com/d', null, 'Spring', ['ads', 'web']]);

/** @type {(type: any, matchValue: string) => {type: any, matchKey: null, matchValue: string}} */
const condition = (type, matchValue) => ({type, matchKey: null, matchValue});
const redirectRules = [
  {longUrl: 'https://example.com/app', conditions: [condition('device', 'mobile')]},
  {longUrl: 'https://example.com/de', conditions: [condition('geolocation-country-code', 'DE')]},
];
const shown = {defaultLongUrl: 'https://example.com/d',
               redirectRules: redirectRules.map((rule, i) => ({...rule, priority: i + 1}))};
assert.deepEqual(await client.setShortUrlRedirectRules(sale, {redirectRules}), shown);
await refused(client.setShortUrlRedirectRules(sale, {redirectRules: [
  {longUrl: 'https://example.com/', conditions: [condition('ip-address', '192.0.2.1')]},
]}), 400, 'invalid-data', {detail: /ip-address/});
assert.deepEqual(await client.getShortUrlRedirectRules(sale), shown);
assert.equal((await client.getShortUrl(sale)).hasRedirectRules, true);

assert.deepEqual((await client.tagsStats()).data.map((tag) => [tag.tag, tag.shortUrlsCount]),
                 [['ads', 1], ['web', 2]]);
await refused(client.editTag({oldName: 'none', newName: 'x'}), 404, 'tag-not-found', {tag: 'none'});
await refused(client.editTag({oldName: 'ads', newName: 'web'}), 409, 'tag-conflict');
await client.editTag({oldName: 'web', newName: 'site'});
await client.deleteTags(['ads']);
assert.deepEqual((await client.listTags()).data, ['site']);

assert.deepEqual((await client.listDomains()).data.map((each) => [each.domain, each.isDefault]),
                 [['s.example', true], ['go.example', false]]);
assert.deepEqual((await client.getVisitsOverview()).nonOrphanVisits, {total: 0, nonBots: 0, bots: 0});
await refused(client.mercureInfo(), 501, 'mercure-not-configured');
for (const call of [
  () => client.getShortUrlVisits(sale), () => client.getTagVisits('site'),
  () => client.getDomainVisits('DEFAULT'), () => client.getOrphanVisits(),
  () => client.getNonOrphanVisits(), () => client.deleteShortUrlVisits(sale),
  () => client.deleteOrphanVisits(),
]) {
  await refused(call(), 501, 'not-implemented');
}

await client.deleteShortUrl(other);
await refused(client.getShortUrl(other), 404, 'short-url-not-found', other);
await refused(client.createShortUrl({longUrl: wanted.longUrl, customSlug: 'go', domain: other.domain}),
              400, 'non-unique-slug', {domain: other.domain});
assert.equal(await codes({}), 'plain spring/sale');
assert.equal((await client.listShortUrls()).pagination.totalItems, 2);
