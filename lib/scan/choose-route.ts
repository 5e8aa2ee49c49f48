import { letMigrateChooseRoute } from '../core/errors.ts';
import type { Registry } from '../model/context.ts';
import type { ListedTable, Route } from '../model/route.ts';
import { isOursAlone, type Routing } from '../model/table.ts';
import type { RouteName, Settings } from '../settings/schema.ts';

/** Gives the function that says who is to read a table, and who if they refuse, as far as can be told without opening it. */
export async function routeChooser(registry: Registry): Promise<(table: ListedTable, settings: Settings) => Routing> {
  const routes = await Promise.all(
    registry.routeNames.map(async (name) => ({ name, route: await registry.route(name) })),
  );
  return (table, settings) => chooseRoute(routes, table, settings);
}

function chooseRoute(routes: { name: RouteName; route: Route }[], table: ListedTable, settings: Settings): Routing {
  const isDirectOnly = isOursAlone(table.source);
  const forced = isDirectOnly ? undefined : table.settings.route;
  const only = isDirectOnly ? 'direct' : forced;
  const offers = routes
    .filter(({ name }) => name === (only ?? name))
    .map(({ name, route }, place) => {
      const offer = route.offer(table, settings);
      return { ...offer, name, engines: route.engines, rank: offer.givesWay ? place + 1.5 : place };
    });
  const [taker, ...others] = offers
    .filter(({ obstacle, onlyIfAsked }) => !obstacle && (forced || !onlyIfAsked))
    .sort((a, b) => a.rank - b.rank);

  if (!taker) {
    const { name, obstacle = '' } =
      offers.findLast(({ engines }) => engines.includes(table.definition.engine)) ?? offers[0];
    const message = `The ${name} route cannot take ${table.place}: ${obstacle}.`;
    const remedy = forced ? letMigrateChooseRoute : { remedy: 'Leave that setting out for this table.' };
    return { route: name, fallbacks: [], reason: obstacle, refusal: { code: 'route-unavailable', message, ...remedy } };
  }
  const reasons = [taker.reason, ...offers.flatMap((offer) => (offer !== taker && offer.whyNot) || [])];
  const reason = forced ? 'as asked' : reasons.join('; ');
  return { route: taker.name, fallbacks: others.map(({ name }) => name), reason, refusal: taker.refusal };
}
