// The browser's Chinese dictionary also lists common runs that are not words, such as 了一 and 我不.
// Nearly all of them hold a pronoun, a particle or another character of grammar.

const GRAMMAR = /[我你他她它这這那的了着过過是在有不没沒很都也就还還会會要把被一个個吗嗎呢吧]/u;

// The common words that hold one too. A rarer one is left unmerged.
const WORDS = new Set(
  `我们 你们 他们 她们 它们 我們 你們 他們 她們 它們 你好 其他 吉他 这里 那里 这儿 那儿 这些 那些 这样
  那样 这么 那么 这个 那个 这边 那边 這裡 那裡 這些 這樣 這麼 那麼 這個 那個 目的 的确 了解 除了 为了 為了
  着急 睡着 接着 过去 过来 过程 经过 通过 难过 错过 超过 不过 過去 不過 但是 可是 总是 还是 只是 于是 是否
  现在 現在 正在 存在 实在 没有 沒有 所有 只有 拥有 有趣 有名 有用 有时 有些 不同 不错 不久 不仅 不管
  对不起 對不起 差不多 首都 也许 成就 会议 会计 机会 社会 开会 聚会 误会 学会 機會 社會 需要 重要 主要 必要
  只要 要求 把握 被子 一起 一直 一样 一定 一切 一些 一般 一共 一点 一下 一樣 第一 唯一 统一 周一 星期一
  个人 整个 酒吧`.split(/\s+/),
);

/** @param {string} entry of that dictionary */
export const isPhrase = (entry) => GRAMMAR.test(entry) && !WORDS.has(entry);
