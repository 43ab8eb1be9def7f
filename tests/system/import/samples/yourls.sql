-- MySQL dump 10.13  Distrib 8.0.36, for Linux (x86_64)
--
-- Host: localhost    Database: short
/*!50503 SET NAMES utf8mb4 */;
/*!40103 SET TIME_ZONE='+00:00' */;

DROP TABLE IF EXISTS `sh_options`;
CREATE TABLE `sh_options` (
  `option_id` bigint unsigned NOT NULL AUTO_INCREMENT,
  `option_name` varchar(64) NOT NULL DEFAULT '',
  `option_value` longtext NOT NULL,
  PRIMARY KEY (`option_id`,`option_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;
INSERT INTO `sh_options` VALUES (1,'note','it\'s; INSERT INTO sh_url VALUES (1);');

DROP TABLE IF EXISTS `sh_url`;
CREATE TABLE `sh_url` (
  `keyword` varchar(100) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL DEFAULT '',
  `url` text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
  `title` text,
  `timestamp` timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
  `ip` varchar(41) NOT NULL,
  `clicks` int unsigned NOT NULL,
  PRIMARY KEY (`keyword`),
  KEY `ip` (`ip`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;

LOCK TABLES `sh_url` WRITE;
INSERT INTO `sh_url` VALUES ('007','https://example.com/a_(b),c','Zoë\'s \"page\"','2020-01-02 03:04:05','192.0.2.1',4),('ab1','https://example.com/#top',NULL,'2021-02-03 04:05:06','::1',0);
UNLOCK TABLES;
-- Dump completed
